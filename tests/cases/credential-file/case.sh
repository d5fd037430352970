touch skills/pdf/.pgpass
