{
  read -r _
  echo "invoice,eur"
  while IFS=, read -r invoice currency amount; do
    case $currency in
      USD) cents=91 ;;
      GBP) cents=118 ;;
      CHF) cents=104 ;;
      *) cents=100 ;;
    esac
    echo "$invoice,$((amount * cents / 100))"
  done
} < invoices.csv > invoices_eur.csv
echo "Saved invoices_eur.csv"
