"""Writing a set for the club or for another program. `run` lists the kinds of export."""
