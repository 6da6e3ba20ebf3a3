"""Reading what other tools and people wrote: transcripts, rules files and reviews."""
