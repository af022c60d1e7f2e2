"""Words for a pair: an LSTM decoder (Vinyals et al. 2015), with scheduled sampling."""
