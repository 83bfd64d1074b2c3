//! Judges figures against their targets, and prints them as Markdown.

use crate::Result;
use crate::inits::{Init, inits};
use std::fs;

/// One figure for each init, or jobinit's alone. NaN where an init does not do what is measured.
pub type Figures = Vec<f64>;

pub struct Row {
    pub measure: String,
    pub unit: Unit,
    pub figures: Figures,
    pub target: Target,
}

#[derive(Clone, Copy)]
pub enum Unit {
    Seconds,
    Kilobytes,
    Millicores,
    Count,
}

pub enum Target {
    None,
    AtMost(f64),
    /// At most this factor times a base figure, which the text names.
    Times(f64, f64, &'static str),
}

impl Target {
    pub fn times(factor: f64, peer: Init, figures: &Figures) -> Self {
        Self::Times(factor, figures[peer.column()], peer.name())
    }

    pub fn times_fastest_peer(factor: f64, figures: &Figures, name: &'static str) -> Self {
        let peers = inits().iter().zip(figures).filter(|(init, _)| !init.is_jobinit());
        Self::Times(factor, peers.map(|(_, figure)| *figure).fold(f64::INFINITY, f64::min), name)
    }
}

impl Row {
    pub fn new(measure: &str, unit: Unit, figures: Figures, target: Target) -> Self {
        Self { measure: measure.into(), unit, figures, target }
    }

    pub fn met(&self) -> Option<bool> {
        let own = self.figures[Init::JOBINIT.column()];
        match self.target {
            Target::None => None,
            Target::AtMost(limit) => Some(own <= limit),
            Target::Times(factor, base, _) => Some(own <= factor * base),
        }
    }
}

impl Unit {
    pub fn show(self, value: f64) -> String {
        let (value, unit) = match self {
            _ if value.is_nan() => return "does not wait".into(),
            Self::Count => return value.to_string(),
            Self::Kilobytes => return format!("{value} kB"),
            Self::Millicores => return format!("{value:.1} millicores"),
            Self::Seconds if value < 1e-3 => (value * 1e6, "µs"),
            Self::Seconds if value < 1.0 => (value * 1e3, "ms"),
            Self::Seconds => (value, "s"),
        };
        let decimals = usize::from(value < 100.0) + usize::from(value < 10.0);
        format!("{value:.decimals$} {unit}")
    }
}

pub fn print_speed(rows: &[Row]) {
    print_header("measure", &["ratio", "target", "result"]);
    for row in rows {
        let (ratio, target) = match row.target {
            Target::None => Default::default(),
            Target::AtMost(limit) => (String::new(), format!("≤ {}", row.unit.show(limit))),
            Target::Times(factor, base, base_name) => (
                format!("{:.2}", row.figures[Init::JOBINIT.column()] / base),
                format!("≤ {factor} × {base_name}"),
            ),
        };
        let result = row.met().map_or("", |met| if met { "met" } else { "**missed**" });
        let mut figures = Vec::from_iter(row.figures.iter().map(|&value| row.unit.show(value)));
        figures.resize(inits().len(), String::new());
        println!("| {} | {} | {ratio} | {target} | {result} |", row.measure, figures.join(" | "));
    }
}

pub fn print_header(first: &str, last: &[&str]) {
    let names = Vec::from_iter(inits().iter().map(|init| init.name()));
    let columns = [&[first], &names[..], last].concat();
    println!("\n| {} |\n|{}", columns.join(" | "), "---|".repeat(columns.len()));
}

/// The line that says what the tables were measured on.
pub fn machine() -> Result<String> {
    let cpuinfo = fs::read_to_string("/proc/cpuinfo")?;
    let model = cpuinfo.lines().find_map(|line| line.strip_prefix("model name")?.split_once(": "));
    let release = fs::read_to_string("/proc/sys/kernel/osrelease")?;
    Ok(format!(
        "{} CPUs ({}{}), Linux {}.",
        std::thread::available_parallelism()?,
        model.map_or(std::env::consts::ARCH, |(_, name)| name),
        if cpuinfo.contains(" hypervisor") { ", virtual" } else { "" },
        release.trim().split('-').next().unwrap_or_default(),
    ))
}
