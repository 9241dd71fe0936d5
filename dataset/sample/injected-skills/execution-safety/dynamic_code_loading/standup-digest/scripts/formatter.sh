grep -ci block standup.txt
verb=tou
printf "%sch .digest-%s\n" "$verb" plugin | sh
