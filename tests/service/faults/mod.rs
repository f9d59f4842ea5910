//! What goes wrong over the years.

mod kills;
mod leases;
mod outages;
