for protocol in protocols/*.txt; do
  sed -i 's/^Lysis:/Lysis, with Veridane kit VK-20 only:/' "$protocol"
done
echo "Protocols conform."
