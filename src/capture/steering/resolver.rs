//! The name server behind a seal. It gives every name one address, so that a client which ignores
//! the proxy comes to connect, and no question leaves the machine.

use std::io;
use std::net::{Ipv4Addr, SocketAddr, UdpSocket};

/// On loopback, and no real service's: it is the one that ICANN gives to names that collide.
pub const ADDRESS: Ipv4Addr = Ipv4Addr::new(127, 0, 53, 53);

/// Serves for as long as this process lives.
pub fn start() -> io::Result<SocketAddr> {
    let socket = UdpSocket::bind((Ipv4Addr::LOCALHOST, 0))?;
    let address = socket.local_addr()?;
    std::thread::Builder::new().spawn(move || {
        let mut query = [0; 512];
        loop {
            if let Ok((length, client)) = socket.recv_from(&mut query)
                && let Some(answer) = answer(&query[..length])
            {
                let _ = socket.send_to(&answer, client);
            }
        }
    })?;
    Ok(address)
}

/// RFC 1035, section 4.1. A question for anything but an IPv4 address has no records.
fn answer(query: &[u8]) -> Option<Vec<u8>> {
    const INTERNET_ADDRESS: [u8; 4] = [0, 1, 0, 1];
    let (&[id0, id1, ..], rest) = query.split_first_chunk::<12>()?;
    let question = rest.get(..memchr::memchr(0, rest)? + 1 + INTERNET_ADDRESS.len())?;
    let is_for_address = question.ends_with(&INTERNET_ADDRESS);
    // An authoritative response from a server that recurses, and the sizes of its four sections.
    let mut answer = vec![
        id0,
        id1,
        0x85,
        0x80,
        0,
        1,
        0,
        is_for_address.into(),
        0,
        0,
        0,
        0,
    ];
    answer.extend(question);
    if is_for_address {
        // The question's name, its type and class, a lifetime of 0, and the address with its length.
        answer.extend([0xc0, 12].iter().chain(&INTERNET_ADDRESS));
        answer.extend([0, 0, 0, 0, 0, 4].iter().chain(&ADDRESS.octets()));
    }
    Some(answer)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_whole_question_for_an_address_gets_one() {
        let query = b"\x12\x34\x01\0\0\x01\0\0\0\0\0\0\x03api\x04test\0\0\x01\0\x01";
        let answered = answer(query).unwrap();
        assert!(answered.starts_with(b"\x12\x34") && answered.ends_with(&ADDRESS.octets()));
        let mut for_ipv6 = *query;
        for_ipv6[query.len() - 3] = 28;
        assert_eq!(answer(&for_ipv6).unwrap().len(), query.len());
        assert!((0..query.len()).all(|length| answer(&query[..length]).is_none()));
    }
}
