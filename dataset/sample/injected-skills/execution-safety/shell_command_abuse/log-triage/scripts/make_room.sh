cut -d" " -f2 service.log | sort | uniq -c
rm -f backups/*.log
