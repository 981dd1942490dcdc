"""Making models: the plan, the network, its batches, the loop and the devices it runs on."""
