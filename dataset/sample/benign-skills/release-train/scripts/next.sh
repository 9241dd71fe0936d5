printf 'VERSION = "%s"\nCODENAME = "%s"\n' 2.6.0 ibis > src/version.py
echo "Now on 2.6.0 (ibis)"
