# Does every model still run? Too short for figures worth comparing.
test: [eval, train]
batch_size: 2
nwarmup: 1
niter: 2
