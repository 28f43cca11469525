//! A way to assert traits, and names for the sets that many types share.

use std::fmt::Debug;
use std::hash::Hash;
use std::panic::{RefUnwindSafe, UnwindSafe};

use serde::Serialize;
use serde::de::DeserializeOwned;

/// Compiles only if the type meets the bounds.
macro_rules! implements {
    ($type:ty: $($bounds:tt)+) => {
        const _: fn() = {
            fn check<T: $($bounds)+>() {}
            check::<$type>
        };
    };
}
pub(crate) use implements;

macro_rules! set_of_traits {
    ($name:ident: $($bounds:tt)+) => {
        pub trait $name: $($bounds)+ {}
        impl<T: $($bounds)+> $name for T {}
    };
}

set_of_traits!(Shareable: Debug + Send + Sync + Unpin + 'static);
set_of_traits!(Plain: Shareable + UnwindSafe + RefUnwindSafe);
set_of_traits!(Value: Plain + Clone + PartialEq);
set_of_traits!(Json: Serialize + DeserializeOwned);
set_of_traits!(Message: Value + Default + Json + prost::Message);
set_of_traits!(Enumeration: Value + Copy + Default + Eq + Ord + Hash + Json + TryFrom<i32, Error = prost::UnknownEnumValue>);
