"""Files in the data folder, each with a row that holds its checksum."""
