# Does every model still run? Too small and too short for figures worth comparing.
test: [eval, train]
batch_size: 2
dim: {image: 64, height: 64, width: 96, seq: 16}
nwarmup: 1
niter: 2
