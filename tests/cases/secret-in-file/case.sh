echo "TOKEN=ghp_$(seq -s '' 10 27)" > skills/pdf/upload.sh
