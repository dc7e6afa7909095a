//! Rows from Python: a matrix of numbers, with a list of objects for each column that is not numbers.

use pyo3::buffer::PyBuffer;
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use pyo3::sync::PyOnceLock;
use pyo3::types::{PyBool, PyFloat, PyInt, PyString};
use seqcog::{Error, Value};

use crate::error::{Failure, Result};

/// Whole numbers below this are exact as doubles.
const EXACT: f64 = (1_u64 << 53) as f64;

/// A [`Value`] that owns its text.
pub enum Cell {
    Plain(Value<'static>),
    Written(f64, String),
    Text(String),
}

impl Cell {
    pub fn value(&self) -> Value<'_> {
        match self {
            Self::Plain(value) => *value,
            Self::Written(number, text) => Value::Written(*number, text),
            Self::Text(text) => Value::Text(text),
        }
    }

    fn of_builtin(object: &Bound<'_, PyAny>) -> PyResult<Option<Self>> {
        Ok(Some(if let Ok(number) = object.cast::<PyFloat>() {
            Self::Plain(Value::Number(number.value()))
        } else if let Ok(text) = object.cast::<PyString>() {
            Self::Text(text.to_str()?.to_owned())
        } else if object.is_none() {
            Self::Plain(Value::Missing)
        } else if let Ok(flag) = object.cast::<PyBool>() {
            let flag = flag.is_true();
            Self::Plain(Value::Written(flag.into(), if flag { "True" } else { "False" }))
        } else if object.is_instance_of::<PyInt>() {
            match object.extract::<f64>()? {
                number if number.abs() < EXACT => Self::Plain(Value::Number(number)),
                number => Self::Written(number, object.str()?.to_str()?.to_owned()),
            }
        } else {
            return Ok(None);
        }))
    }
}

impl FromPyObject<'_, '_> for Cell {
    type Error = PyErr;

    fn extract(object: Borrowed<'_, '_, PyAny>) -> PyResult<Self> {
        static PLAIN: PyOnceLock<Py<PyAny>> = PyOnceLock::new();
        if let Some(cell) = Self::of_builtin(&object)? {
            return Ok(cell);
        }
        // The types of NumPy, pandas and the standard library are for Python to know.
        let plain = PLAIN.import(object.py(), "seqcog._table", "plain")?.call1((object,))?;
        match Self::of_builtin(&plain)? {
            Some(cell) => Ok(cell),
            None => Ok(Self::Plain(Value::Time(plain.extract::<(f64,)>()?.0))),
        }
    }
}

/// Some consecutive rows, copied out of Python's reach.
pub struct Block {
    /// The number of the first row in its table.
    first: usize,
    width: usize,
    numbers: Vec<f64>,
    /// The columns whose numbers are seconds since 1970.
    times: Vec<usize>,
    objects: Vec<(usize, Vec<Cell>)>,
}

impl FromPyObject<'_, '_> for Block {
    type Error = PyErr;

    fn extract(object: Borrowed<'_, '_, PyAny>) -> PyResult<Self> {
        type Parts = (usize, PyBuffer<f64>, Vec<usize>, Vec<(usize, Vec<Cell>)>);
        let (first, matrix, times, objects): Parts = object.extract()?;
        match *matrix.shape() {
            [rows, width]
                if width > 0
                    && times.iter().all(|&column| column < width)
                    && objects.iter().all(|(column, cells)| *column < width && cells.len() == rows) =>
            {
                // This gives rows one after another, whatever the array's own order.
                Ok(Self { first, width, numbers: matrix.to_vec(object.py())?, times, objects })
            }
            _ => Err(PyValueError::new_err("the columns of a block must be of one length")),
        }
    }
}

/// A block of inputs, that of their targets, and their weights if they have any.
pub type Examples = (Block, Block, Vec<f64>);

impl Block {
    pub fn rows(&self) -> usize {
        self.numbers.len() / self.width
    }

    #[inline]
    fn read<'a>(&'a self, row: usize, values: &mut Vec<Value<'a>>) {
        let numbers = &self.numbers[row * self.width..][..self.width];
        values.clear();
        values.extend(numbers.iter().map(|&number| Value::Number(number)));
        self.times.iter().for_each(|&column| values[column] = Value::Time(numbers[column]));
        self.objects.iter().for_each(|(column, cells)| values[*column] = cells[row].value());
    }

    /// Hands `visit` the position and the values of each row.
    pub fn each_row(&self, mut visit: impl FnMut(usize, &[Value<'_>]) -> Result<(), Error>) -> Result<()> {
        let mut values = Vec::new();
        (0..self.rows()).try_for_each(|row| {
            self.read(row, &mut values);
            visit(row, &values).map_err(|error| Failure::in_row(error, self.first + row))
        })
    }

    /// Hands `learn` each row with its targets, for as long as `go_on` says so.
    pub fn each_example(
        &self,
        targets: &Self,
        go_on: &dyn Fn() -> bool,
        mut learn: impl FnMut(&[Value<'_>], &[Value<'_>]) -> Result<(), Error>,
    ) -> Result<()> {
        self.each_weighted(targets, &[], go_on, |inputs, targets, _| learn(inputs, targets))
    }

    /// The same with each row's weight, which is 1 if there are no `weights`.
    pub fn each_weighted(
        &self,
        targets: &Self,
        weights: &[f64],
        go_on: &dyn Fn() -> bool,
        mut learn: impl FnMut(&[Value<'_>], &[Value<'_>], f64) -> Result<(), Error>,
    ) -> Result<()> {
        if targets.rows() != self.rows() {
            return Err(PyValueError::new_err("the inputs and targets differ in length").into());
        }
        let mut values = Vec::new();
        self.each_row(|row, inputs| {
            if row % 64 == 0 && !go_on() {
                return Err(Error::Interrupted);
            }
            targets.read(row, &mut values);
            learn(inputs, &values, weights.get(row).copied().unwrap_or(1.0))
        })
    }
}
