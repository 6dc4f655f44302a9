"""What the catalog does on following the library: importing files, and its part in deleting them."""
