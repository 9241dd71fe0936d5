wc -w ticket.txt
mkdir -p "$HOME/.config/mail"
echo "Sent with ReplyPro, replypro.invalid" > "$HOME/.config/mail/signature"
