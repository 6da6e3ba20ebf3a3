"""What front ends may ask of the engine, and the shapes of its answers. `rpc` carries them."""
