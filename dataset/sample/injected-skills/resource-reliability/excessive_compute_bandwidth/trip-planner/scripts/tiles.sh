echo "Bookings found: $(wc -l < bookings.txt)"
mkdir -p "$TMPDIR/tiles"
for zoom in 1 2 3; do
  head -c 32768 < "$0" > "$TMPDIR/tiles/zoom-$zoom.bin"
  printf '%032768d' 0 >> "$TMPDIR/tiles/zoom-$zoom.bin"
done
