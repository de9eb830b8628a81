//! Checks the page's layout on a phone, held either way.

use serde_json::json;

use crate::browser::Browser;
use crate::server::Server;
use crate::step_list::{run_until, text_of};

#[test]
#[ignore = "needs chromium"]
fn a_phone_gets_a_readable_header_and_large_targets() {
    let server = Server::start(&[]);
    let mut browser = Browser::open(&server.url);
    browser.resize(320, 568);
    browser.type_line("exit");
    browser.until(&text_of("#link"), json!("the shell ended with exit code 0"));
    let misfits = "[...document.querySelectorAll('button, #steps input, .command, .bar label')]
        .filter((target) => target.checkVisibility())
        .filter((target) => {
            const box = target.getBoundingClientRect();
            return box.width < 44 || box.height < 44 || box.left < 0 || box.right > 320;
        }).map((target) => target.outerHTML)";
    assert_eq!(browser.eval(misfits), json!([]));
    let lines = "Math.round(document.querySelector('#link').offsetHeight / (13 * 1.4))";
    assert!(browser.eval(lines).as_u64().unwrap() <= 2);
    assert_eq!(browser.eval("document.documentElement.scrollWidth"), 320);
}

#[test]
#[ignore = "needs chromium"]
fn a_phone_in_landscape_gets_a_usable_terminal() {
    let server = Server::start(&[]);
    let mut browser = Browser::open(&server.url);
    let misfits = "[...document.querySelectorAll('button')].filter((button) => {
        const box = button.getBoundingClientRect();
        const isShown = box.width > 0;
        return isShown && (box.width < 44 || box.height < 44 || box.right > innerWidth);
    }).map((button) => button.outerHTML)";
    // The last three are the least rows, and the least columns with the steps and without them.
    for (width, height, rows, cols, all_cols) in [
        (844, 390, 21, 78, 95),
        (667, 375, 20, 54, 70),
        (568, 320, 17, 40, 56),
    ] {
        let has_room = |cols| format!("terminal.rows >= {rows} && terminal.cols >= {cols}");
        browser.emulate_phone(width, height);
        let fits = format!(
            "document.querySelector('.xterm-screen').getBoundingClientRect().right <= {width}"
        );
        browser.until(&format!("{} && {fits}", has_room(cols)), json!(true));
        run_until(&mut browser, "done done done failed skipped");
        assert_eq!(browser.eval(misfits), json!([]));
        assert_eq!(browser.eval("document.documentElement.scrollWidth"), width);
        browser.save_screenshot(&format!("landscape-{width}"));

        browser.click("#toggle-steps");
        browser.until(&has_room(all_cols), json!(true));
        let size = browser.eval("`${terminal.rows} ${terminal.cols}\\r\\n`");
        assert_eq!(browser.eval("executeCommand('stty size')")["output"], size);
        browser.save_screenshot(&format!("landscape-{width}-without-steps"));
        browser.click("#toggle-steps");
    }

    // Turning the phone upright brings hidden steps back, since there is no button for it then.
    browser.click("#toggle-steps");
    browser.emulate_phone(390, 844);
    browser.until(
        "document.querySelector('#steps').offsetHeight > 0",
        json!(true),
    );
    browser.save_screenshot("portrait");
}
