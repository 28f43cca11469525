//! Divides the machine's cores among games.

use super::kernel;
use crate::arena::CoreSet;

/// As many sets of `size` as the referee's own cores make.
pub fn divide_cores(size: usize) -> Result<Vec<CoreSet>, String> {
    let allowed = kernel::allowed_cores().map_err(|error| format!("games cannot be given cores: {error}"))?;
    // A container's quota may be for fewer cores than it can run on.
    let usable = std::thread::available_parallelism().map_or(allowed.len(), |count| allowed.len().min(count.get()));
    if size > usable {
        return Err(format!("each game is to have {size} cores, but the referee has only {usable}; lower `cores`"));
    }
    Ok(allowed[allowed.len() - usable..].chunks_exact(size.max(1)).map(Into::into).collect())
}
