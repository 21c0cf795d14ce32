"""What apps take from outside git: charts, OCI artifacts and single files, with the credentials that they need."""
