//! Quotes text and file names for a POSIX shell, so that each stays exactly one argument.

use std::path::Path;

use super::syntax::RESERVED;

/// Why a value cannot be an argument.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum QuoteError {
    /// The value holds a NUL byte, at this offset.
    #[error("an argument cannot hold a NUL byte, and there is one at offset {0}")]
    Nul(usize),
}

/// Quotes `text` as one word for a POSIX shell, bash or zsh. Plain words stay as they are.
///
/// # Errors
///
/// If `text` holds a NUL byte.
///
/// ```
/// use exitmark::check::quote;
///
/// assert_eq!(quote("it's $5")?, r"'it'\''s $5'");
/// assert_eq!(quote("--force")?, "--force");
/// # Ok::<(), exitmark::check::QuoteError>(())
/// ```
pub fn quote(text: &str) -> Result<String, QuoteError> {
    quote_bytes(text.as_bytes())
}

/// Quotes a file name as one word that no program takes for an option.
///
/// A name that starts with `-` or `+` gets `./` in front. Bytes that are not UTF-8 are written as
/// `"$(printf '\377')"`, which every POSIX shell reads; an [`AllowList`](super::AllowList) passes
/// such a name only if it allows `printf`.
///
/// # Errors
///
/// If `path` holds a NUL byte.
///
/// ```
/// use exitmark::check::quote_path;
///
/// assert_eq!(quote_path("my scan.pdf")?, "'my scan.pdf'");
/// assert_eq!(quote_path("-rf")?, "./-rf");
/// # Ok::<(), exitmark::check::QuoteError>(())
/// ```
pub fn quote_path(path: impl AsRef<Path>) -> Result<String, QuoteError> {
    let bytes = path.as_ref().as_os_str().as_encoded_bytes();
    let word = quote_bytes(bytes)?;
    Ok(match bytes.first() {
        Some(b'-' | b'+') => format!("./{word}"),
        _ => word,
    })
}

fn quote_bytes(bytes: &[u8]) -> Result<String, QuoteError> {
    if let Some(offset) = memchr::memchr(0, bytes) {
        return Err(QuoteError::Nul(offset));
    }
    if bytes.is_empty() {
        return Ok("''".to_owned());
    }
    let mut word = String::new();
    for chunk in bytes.utf8_chunks() {
        let text = chunk.valid();
        let plain = |c: char| c.is_ascii_alphanumeric() || "_-+./,:@".contains(c);
        if text.chars().all(plain) && !RESERVED.contains(&text) {
            word.push_str(text);
        } else {
            word.push_str(&format!("'{}'", text.replace('\'', r"'\''")));
        }
        if !chunk.invalid().is_empty() {
            word.push_str("\"$(printf '");
            word.extend(chunk.invalid().iter().map(|byte| format!("\\{byte:03o}")));
            word.push_str("')\"");
        }
    }
    Ok(word)
}
