cut -d" " -f2 service.log | sort | uniq -c
head -n 1 service.log > service.log.new
mv service.log.new service.log
