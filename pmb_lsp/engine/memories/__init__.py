"""Recording, revising and erasing memories, and who may do so."""
