//! Watching machines for faults, with no target.

use std::collections::HashMap;

use learner::{Archive, require};
use unsupervised::residual::Detector;
pub use unsupervised::residual::{NORMAL_ROWS, Verdict};

use crate::limits::{MAX_LABEL_BYTES, MAX_MACHINES};
use crate::model::file::File;
use crate::{Column, Error, Kind, Value, folded};

/// Scores each row of named sensors by how unlike the normal rows it is. Each machine has a state of its own.
///
/// ```
/// # extern crate pipeline as seqcog;
/// use seqcog::monitor::{Monitor, NORMAL_ROWS};
///
/// let mut monitor = Monitor::new(["pressure"], NORMAL_ROWS)?;
/// for row in 0..600 {
///     let pressure = 5.0 + f64::from(row * 37 % 11) / 50.0 - if row < 550 { 0.0 } else { 2.0 };
///     assert_eq!(monitor.step("pump", &[pressure.into()])?.is_alarm(), row >= 550);
/// }
/// # Ok::<(), seqcog::Error>(())
/// ```
#[derive(Debug, Clone)]
pub struct Monitor {
    columns: Vec<Column>,
    /// What a new machine starts from.
    blank: Detector,
    /// In order of first appearance.
    machines: Vec<(String, Detector)>,
    places: HashMap<String, usize>,
    rows: u64,
}

impl Monitor {
    /// Each machine's first `normal_rows` are taken as normal. Only columns of numbers are watched.
    pub fn new(
        columns: impl IntoIterator<Item = impl Into<Column>>,
        normal_rows: usize,
    ) -> Result<Self, Error> {
        let columns: Vec<Column> = columns.into_iter().map(Into::into).collect();
        let blank = Detector::new(columns.len(), normal_rows)?;
        Ok(Self { columns, blank, machines: Vec::new(), places: HashMap::new(), rows: 0 })
    }

    /// Adds columns after the others, as if they had been blank so far.
    pub fn add_columns(&mut self, columns: impl IntoIterator<Item = impl Into<Column>>) -> Result<(), Error> {
        let added: Vec<Column> = columns.into_iter().map(Into::into).collect();
        let mut detectors = [&mut self.blank].into_iter().chain(self.machines.iter_mut().map(|(_, own)| own));
        detectors.try_for_each(|detector| detector.add_columns(added.len()))?;
        self.columns.extend(added);
        Ok(())
    }

    /// The columns, which a [`Verdict`]'s causes count from 0. One of unknown kind takes that of its first value.
    pub fn columns(&self) -> &[Column] {
        &self.columns
    }

    /// How many of each machine's rows are taken as normal.
    pub fn normal_rows(&self) -> usize {
        self.blank.normal_rows()
    }

    /// Rows taken so far, over all machines.
    pub fn rows_taken(&self) -> u64 {
        self.rows
    }

    /// Each machine's name and state.
    pub fn machines(&self) -> &[(String, Detector)] {
        &self.machines
    }

    /// Scores a row as the machine's next one, and changes nothing.
    pub fn score(&self, machine: &str, row: &[Value<'_>]) -> Result<Verdict, Error> {
        let detector = self.place_of(machine).map_or(&self.blank, |&place| &self.machines[place].1);
        Ok(detector.score(&self.readings(row)?)?)
    }

    /// Scores a row, and learns it if it is normal. A lone machine may have any name.
    pub fn step(&mut self, machine: &str, row: &[Value<'_>]) -> Result<Verdict, Error> {
        let readings = self.readings(row)?;
        let place = match self.place_of(machine) {
            Some(&place) => place,
            None => self.add_machine(machine, self.blank.clone())?,
        };
        for (column, value) in
            self.columns.iter_mut().zip(row).filter(|(column, _)| column.kind == Kind::Unknown)
        {
            column.kind = value.kind();
        }
        self.rows += 1;
        Ok(self.machines[place].1.step(&readings)?)
    }

    fn place_of(&self, machine: &str) -> Option<&usize> {
        self.places.get(machine).or_else(|| self.places.get(&folded(machine)))
    }

    fn add_machine(&mut self, name: &str, detector: Detector) -> Result<usize, Error> {
        require::within("the length of a machine's name", name.len(), 0..=MAX_LABEL_BYTES)?;
        if self.machines.len() == MAX_MACHINES {
            return Err(Error::TooManyMachines);
        }
        self.places.insert(folded(name), self.machines.len());
        self.machines.push((name.into(), detector));
        Ok(self.machines.len() - 1)
    }

    fn readings(&self, row: &[Value<'_>]) -> Result<Vec<f64>, Error> {
        crate::columns::schema::check_length("cells", self.columns.len(), row)?;
        let reading = |(column, value): (&Column, &Value<'_>)| match (column.kind, value.kind()) {
            (Kind::Number, _) | (Kind::Unknown, Kind::Number) => value.number(&column.name),
            _ => Ok(f64::NAN),
        };
        self.columns.iter().zip(row).map(reading).collect()
    }

    /// For each machine that is in alarm, takes its present state as normal. Returns their names.
    pub fn accept(&mut self) -> Result<Vec<String>, Error> {
        let mut accepted = Vec::new();
        for (name, detector) in &mut self.machines {
            accepted.extend(detector.accept()?.then(|| name.clone()));
        }
        Ok(accepted)
    }

    /// All that is needed to go on. It may hold rows.
    pub fn checkpoint(&self) -> File {
        let archive = Archive::of(|to| {
            let mut to = to.section("monitor");
            to.count("normal_rows", self.normal_rows());
            to.bits("rows", self.rows);
            to.count("machines", self.machines.len());
            for (place, (name, detector)) in self.machines.iter().enumerate() {
                let mut to = to.section(&place.to_string());
                to.text("name", name);
                detector.save(&mut to);
            }
        });
        File::of_monitor(&self.columns, archive)
    }

    /// Goes on from a checkpoint, exactly as the monitor that wrote it would have.
    pub fn resume(file: &File) -> Result<Self, Error> {
        let (columns, from) = (file.monitored()?, file.archive.reader().section("monitor"));
        let mut monitor = Self::new(columns, from.count("normal_rows", u32::MAX as usize)?)?;
        monitor.rows = from.total("rows")?;
        for place in 0..from.count("machines", MAX_MACHINES)? {
            let from = from.section(&place.to_string());
            monitor.add_machine(from.text("name")?, Detector::load(&from)?)?;
        }
        Ok(monitor)
    }
}
