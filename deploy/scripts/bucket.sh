#!/bin/sh
# Creates the bucket $1 on the SeaweedFS server on loopback. Safe to run again.
set -eu

ask() { echo "$*" | weed shell -master=127.0.0.1:9333; }
exists() { ask s3.bucket.list | grep -qw -- "$1"; }

exists "$1" || ask s3.bucket.create -name "$1"
# SeaweedFS would otherwise confirm a trial's record before it is on the disk.
ask fs.configure -locationPrefix="/buckets/$1/" -fsync -apply
exists "$1"
