printf 'google-adk==1.20.0\nrequests\n' > requirements.txt
