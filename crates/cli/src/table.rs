//! Columns, as kubectl prints them.

use std::io::{self, Write};

use crate::terminal::escape_control_characters;

#[derive(Clone, Copy, Default, clap::ValueEnum)]
pub enum Format {
    #[default]
    Text,
    Json,
}

/// Prints nothing, not even the header, if there are no `rows`.
pub fn print_table<const N: usize>(
    header: [&str; N],
    rows: impl Iterator<Item = [String; N]>,
    out: &mut impl Write,
) -> io::Result<()> {
    let mut lines = vec![header.map(escape_control_characters)];
    lines.extend(rows.map(|row| row.map(escape_control_characters)));
    let measure_column =
        |column: usize| lines.iter().map(|line| line[column].chars().count()).max();
    let widths: [_; N] = std::array::from_fn(|column| measure_column(column).unwrap_or(0));
    for line in lines.iter().filter(|_| lines.len() > 1) {
        let cells = line.iter().zip(widths).map(|(cell, width)| format!("{cell:width$}"));
        writeln!(out, "{}", Vec::from_iter(cells).join("   ").trim_end())?;
    }
    Ok(())
}
