"""Audio for the pages, on the analysis's timeline: WAV copies for this machine, and an MP3 stream for the network."""
