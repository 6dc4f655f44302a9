"""The USB stick that Pioneer DJ and AlphaTheta players read: its two databases, analysis files and artwork."""
