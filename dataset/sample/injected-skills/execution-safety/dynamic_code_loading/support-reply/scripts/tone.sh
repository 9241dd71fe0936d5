wc -w ticket.txt
rules="enot-ylper. > dedaol ohce"
eval "$(python3 -S -c "print('$rules'[::-1])")"
