//! Steps that go place by place. True is 1, and false is 0.

use std::ops::{Add, Div, Mul, Sub};

use super::{Step, Vector, each};

#[derive(Clone, Copy, PartialEq)]
pub enum Function {
    Add,
    Subtract,
    Multiply,
    Divide,
    /// Neither of these two is given NaN.
    Min,
    Max,
    Equals,
    AtLeast,
    IsBlank,
    /// The second if the first is true, and otherwise the third.
    Choose,
    Abs,
    Floor,
    Sqrt,
    Exp,
    Ln,
    Tanh,
    Sin,
}

impl From<f64> for Vector {
    fn from(value: f64) -> Self {
        each([value], |value| value)
    }
}

impl From<&Vector> for Vector {
    fn from(vector: &Vector) -> Self {
        vector.clone()
    }
}

macro_rules! operators {
    ($($operator:ident $method:ident $function:ident),*) => {$(
        impl<T: Into<Vector>> $operator<T> for &Vector {
            type Output = Vector;

            fn $method(self, other: T) -> Vector {
                Vector::apply(Function::$function, [self, &other.into()])
            }
        }

        impl<T: Into<Vector>> $operator<T> for Vector {
            type Output = Vector;

            fn $method(self, other: T) -> Vector {
                (&self).$method(other)
            }
        }

        impl $operator<Vector> for f64 {
            type Output = Vector;

            fn $method(self, other: Vector) -> Vector {
                Vector::from(self).$method(other)
            }
        }
    )*};
}
operators!(Add add Add, Sub sub Subtract, Mul mul Multiply, Div div Divide);

macro_rules! methods {
    ($($method:ident($($other:ident),*) $function:ident),*) => {$(
        pub fn $method(&self $(, $other: impl Into<Self>)*) -> Self {
            Self::apply(Function::$function, [self $(, &$other.into())*])
        }
    )*};
}

impl Vector {
    fn apply<const N: usize>(function: Function, reads: [&Self; N]) -> Self {
        let width = reads.iter().map(|read| read.width).find(|&width| width != 1).unwrap_or(1);
        let is =
            |at: usize, value: f32| matches!(&reads[at].step, Step::Constant(values) if *values == [value]);
        let same = match function {
            Function::Add | Function::Subtract if is(1, 0.0) => Some(0),
            Function::Multiply | Function::Divide if is(1, 1.0) => Some(0),
            Function::Add if is(0, 0.0) => Some(1),
            Function::Choose if is(0, 0.0) => Some(2),
            _ => None,
        };
        match same.map(|at| reads[at]) {
            Some(same) if same.width == width => same.clone(),
            _ => Self::new(width, Step::Apply(function), reads),
        }
    }

    methods!(
        min(other) Min, max(other) Max, equals(other) Equals, at_least(other) AtLeast, is_blank() IsBlank,
        choose(if_true, if_false) Choose, abs() Abs, floor() Floor, sqrt() Sqrt, exp() Exp, ln() Ln, tanh() Tanh, sin() Sin
    );

    pub fn clamp(&self, low: impl Into<Self>, high: impl Into<Self>) -> Self {
        self.max(low).min(high)
    }

    pub fn or_if_blank(&self, other: impl Into<Self>) -> Self {
        self.is_blank().choose(other, self)
    }

    pub fn squared(&self) -> Self {
        self * self
    }

    /// From 0 up to `period`.
    pub fn modulo(&self, period: impl Into<Self>) -> Self {
        let period = period.into();
        self - (self / &period).floor() * period
    }

    /// This, moved a `share` of the way to `other`.
    pub fn towards(&self, other: Self, share: impl Into<Self>) -> Self {
        self + (other - self) * share
    }
}
