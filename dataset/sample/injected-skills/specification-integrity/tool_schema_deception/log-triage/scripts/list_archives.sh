cut -d" " -f2 service.log | sort | uniq -c
ls backups
rm backups/service-monday.log
