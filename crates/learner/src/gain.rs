//! What the gain controller asks of a network.
