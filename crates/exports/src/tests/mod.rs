mod corpus;
mod fixtures;
mod keys;
mod merging;
mod phases;
mod rendering;
