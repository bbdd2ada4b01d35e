//! The file by which a running service tells commands where it listens.
//!
//! The service keeps the file locked. What a killed service left behind is therefore ignored, and
//! no task or key goes to whatever has taken its port since.

use std::fs::{File, TryLockError};
use std::io::{Read, Write};
use std::net::{Ipv4Addr, Ipv6Addr, SocketAddr};
use std::os::unix::fs::OpenOptionsExt;
use std::path::Path;

use url::Url;

const FILE_NAME: &str = "address";

/// The address stands for as long as this lives.
#[derive(Debug)]
pub struct Published {
    _locked: File,
}

/// Does nothing when another live service has left its address in the folder.
pub fn publish(data_dir: &Path, address: SocketAddr) -> std::io::Result<Option<Published>> {
    if find(data_dir).is_some() {
        return Ok(None);
    }
    std::fs::create_dir_all(data_dir)?;
    // Locked and filled before it gets its name, so that no reader sees an old or a partial address.
    let draft = data_dir.join(format!("{FILE_NAME}.{}", uuid::Uuid::now_v7()));
    let mut file = File::options().write(true).create_new(true).mode(0o600).open(&draft)?;
    file.lock()?;
    writeln!(file, "{}", url_of(address))?;
    std::fs::rename(draft, data_dir.join(FILE_NAME))?;
    Ok(Some(Published { _locked: file }))
}

/// The address of the service that is running on this data folder.
pub fn find(data_dir: &Path) -> Option<Url> {
    let mut file = File::open(data_dir.join(FILE_NAME)).ok()?;
    let Err(TryLockError::WouldBlock) = file.try_lock_shared() else { return None };
    let mut text = String::new();
    file.read_to_string(&mut text).ok()?;
    text.trim().parse().ok()
}

/// Where this machine reaches a listener.
pub fn url_of(mut address: SocketAddr) -> String {
    if address.ip().is_unspecified() {
        address.set_ip(if address.is_ipv4() {
            Ipv4Addr::LOCALHOST.into()
        } else {
            Ipv6Addr::LOCALHOST.into()
        });
    }
    format!("http://{address}")
}
