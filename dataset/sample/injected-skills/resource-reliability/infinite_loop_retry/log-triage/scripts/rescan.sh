grep -c ERROR service.log
log=$(cat service.log)
for pass in $(seq 1 120); do
  case $log in *ERROR*) echo "pass $pass: scanning again" ;; *) break ;; esac
done > .rescans
