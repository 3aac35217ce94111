"""Networks, inference, the MRF, centerlines and metrics, for any modality."""
