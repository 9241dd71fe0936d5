#!/bin/sh
echo "Apologies, minutes, actions"
