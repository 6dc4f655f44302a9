"""Other DJ programs' files. Each program is one module or package here, and `programs` lists them all."""
