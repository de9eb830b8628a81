//! Drives headless Chromium through its DevTools protocol, with real mouse and key events.

use std::os::unix::fs::MetadataExt;
use std::path::Path;
use std::process::{Command, Stdio};
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::{Value, json};
use tempfile::TempDir;
use tokio_tungstenite::tungstenite::{Message, client};

use crate::built::{PATIENCE, Process, eventually};
use crate::server::{Socket, dial, read_json};

const FLAGS: &str = "--headless --disable-gpu --disable-quic --no-first-run --disable-sync \
    --disable-background-networking --disable-component-update --disable-dev-shm-usage \
    --no-proxy-server --remote-debugging-port=0";
/// The terminal's whole text, scrollback included, with wrapped lines joined.
pub(crate) const SCREEN: &str = "Array.from({length: terminal.buffer.active.length}, (_, y) => {
    const line = terminal.buffer.active.getLine(y);
    return (line.isWrapped ? '' : '\\n') + line.translateToString(true);
}).join('')";

/// Several browsers at once would starve a small machine.
static ONE_BROWSER: Mutex<()> = Mutex::new(());

/// The DevTools session of one tab.
#[derive(Clone)]
pub(crate) struct Tab(Value);

pub(crate) struct Browser {
    socket: Socket,
    /// The tab that the other methods act on.
    tab: Tab,
    last_id: u64,
    /// How often the browser has asked before leaving a page. The answer is always to leave.
    pub(crate) leave_warnings: usize,
    _process: Process,
    _profile: TempDir,
    _lock: MutexGuard<'static, ()>,
}

impl Browser {
    /// Opens the web terminal's page, and waits until its script has run.
    pub(crate) fn open(url: &str) -> Self {
        let lock = ONE_BROWSER.lock().unwrap_or_else(PoisonError::into_inner);
        let profile = TempDir::new().unwrap();
        let mut command = Command::new(std::env::var_os("CHROMIUM").unwrap_or("chromium".into()));
        command.args(FLAGS.split(' '));
        command.arg("--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1");
        command.arg(format!("--user-data-dir={}", profile.path().display()));
        // Chromium's sandbox refuses to start as root.
        if profile.path().metadata().unwrap().uid() == 0 {
            command.arg("--no-sandbox");
        }
        command
            .arg("about:blank")
            .stdout(Stdio::null())
            .stderr(Stdio::null());
        let process = Process(
            command
                .spawn()
                .expect("`chromium` on PATH, or a path in CHROMIUM"),
        );
        let (address, path) = eventually("Chromium to start", || {
            let text = std::fs::read_to_string(profile.path().join("DevToolsActivePort")).ok()?;
            let (port, path) = text.split_once('\n')?;
            Some((format!("127.0.0.1:{port}"), path.to_owned()))
        });
        let mut browser = Self {
            socket: client(format!("ws://{address}{path}"), dial(&address))
                .unwrap()
                .0,
            tab: Tab(Value::Null),
            last_id: 0,
            leave_warnings: 0,
            _process: process,
            _profile: profile,
            _lock: lock,
        };
        browser.open_tab(url);
        browser
    }

    /// Opens the page in a new tab, and switches to it.
    pub(crate) fn open_tab(&mut self, url: &str) {
        self.tab = Tab(Value::Null);
        let target = self.call("Target.createTarget", json!({"url": "about:blank"}));
        let attach = json!({"targetId": target["targetId"], "flatten": true});
        self.tab = Tab(self.call("Target.attachToTarget", attach)["sessionId"].take());
        self.resize(1180, 592);
        self.call("Runtime.enable", json!({}));
        self.call("Page.enable", json!({}));
        self.visit(url);
    }

    pub(crate) fn tab(&self) -> Tab {
        self.tab.clone()
    }

    pub(crate) fn switch_to(&mut self, tab: &Tab) {
        self.tab = tab.clone();
        self.call("Page.bringToFront", json!({}));
    }

    /// Gives the tab a phone's touch screen of this size.
    pub(crate) fn emulate_phone(&mut self, width: u32, height: u32) {
        let size =
            json!({"width": width, "height": height, "deviceScaleFactor": 2, "mobile": true});
        self.call("Emulation.setDeviceMetricsOverride", size);
        self.call(
            "Emulation.setTouchEmulationEnabled",
            json!({"enabled": true}),
        );
    }

    pub(crate) fn resize(&mut self, width: u32, height: u32) {
        let size =
            json!({"width": width, "height": height, "deviceScaleFactor": 1, "mobile": false});
        self.call("Emulation.setDeviceMetricsOverride", size);
    }

    pub(crate) fn visit(&mut self, url: &str) {
        self.load("Page.navigate", json!({"url": url}));
    }

    pub(crate) fn reload(&mut self) {
        self.load("Page.reload", json!({}));
    }

    /// Goes to another page, and presses Back.
    pub(crate) fn leave_and_return(&mut self, elsewhere: &str) {
        self.eval("window.isOld = true");
        let history = self.call("Page.getNavigationHistory", json!({}));
        let here = &history["entries"][history["currentIndex"].as_u64().unwrap() as usize];
        self.call("Page.navigate", json!({"url": elsewhere}));
        self.until("location.href", json!(elsewhere));
        self.load(
            "Page.navigateToHistoryEntry",
            json!({"entryId": here["id"]}),
        );
    }

    fn load(&mut self, method: &str, params: Value) {
        self.eval("window.isOld = true");
        self.call(method, params);
        // Asking fails while one page replaces another.
        let is_new = json!({"expression": "!window.isOld && 'executeCommand' in window"});
        eventually("the page to load", || {
            let answer = self.ask("Runtime.evaluate", is_new.clone());
            (answer["result"]["result"]["value"] == true).then_some(())
        });
    }

    #[track_caller]
    fn call(&mut self, method: &str, params: Value) -> Value {
        let mut answer = self.ask(method, params);
        assert!(answer["error"].is_null(), "{method}: {answer}");
        answer["result"].take()
    }

    #[track_caller]
    fn ask(&mut self, method: &str, params: Value) -> Value {
        let id = self.send(method, params);
        loop {
            let message = read_json(&mut self.socket);
            assert_ne!(message["method"], "Runtime.exceptionThrown", "{message}");
            if message["method"] == "Page.javascriptDialogOpening" {
                assert_eq!(message["params"]["type"], "beforeunload");
                self.leave_warnings += 1;
                self.send("Page.handleJavaScriptDialog", json!({"accept": true}));
            }
            if message["id"] == id {
                return message;
            }
        }
    }

    /// Sends a request without waiting for its answer, and returns its id.
    fn send(&mut self, method: &str, params: Value) -> u64 {
        self.last_id += 1;
        let mut request = json!({"id": self.last_id, "method": method, "params": params});
        if !self.tab.0.is_null() {
            request["sessionId"] = self.tab.0.clone();
        }
        self.socket
            .send(Message::text(request.to_string()))
            .unwrap();
        self.last_id
    }

    /// Returns the value of some JavaScript, awaited if it is a promise.
    #[track_caller]
    pub(crate) fn eval(&mut self, code: &str) -> Value {
        let params = json!({"expression": code, "awaitPromise": true, "returnByValue": true});
        let mut answer = self.call("Runtime.evaluate", params);
        assert!(answer["exceptionDetails"].is_null(), "{code}: {answer}");
        answer["result"]["value"].take()
    }

    /// Waits until some JavaScript has the wanted value.
    #[track_caller]
    pub(crate) fn until(&mut self, code: &str, wanted: Value) {
        let deadline = Instant::now() + PATIENCE;
        while self.eval(code) != wanted {
            if Instant::now() > deadline {
                let page = self.eval("document.body.innerText");
                self.save_screenshot("failure");
                panic!("{code} is {}, not {wanted}, on {page}", self.eval(code));
            }
            std::thread::sleep(Duration::from_millis(50));
        }
    }

    /// Waits until the terminal has drawn this text.
    #[track_caller]
    pub(crate) fn until_drawn(&mut self, text: &str) {
        let rows = "document.querySelector('.xterm-rows').textContent.replaceAll('\\xa0', ' ')";
        self.until(&format!("{rows}.includes({})", json!(text)), json!(true));
    }

    /// Clicks with the mouse, so that a hidden or disabled element does nothing.
    pub(crate) fn click(&mut self, selector: &str) {
        self.click_as(selector, 1);
    }

    /// Makes the `count`th click of a double or triple click.
    pub(crate) fn click_as(&mut self, selector: &str, count: u8) {
        let middle = self.eval(&format!(
            "{{ const element = document.querySelector({});
                element.scrollIntoView({{block: 'nearest'}});
                const box = element.getBoundingClientRect();
                [box.x + box.width / 2, box.y + box.height / 2] }}",
            json!(selector)
        ));
        for kind in ["mousePressed", "mouseReleased"] {
            let event = json!({
                "type": kind, "x": middle[0], "y": middle[1], "button": "left", "clickCount": count,
            });
            self.call("Input.dispatchMouseEvent", event);
        }
    }

    /// Replaces a field's text.
    pub(crate) fn fill(&mut self, selector: &str, text: &str) {
        self.click(selector);
        self.eval("document.activeElement.select()");
        self.call("Input.insertText", json!({"text": text}));
    }

    /// Presses a key for each character, and then Enter.
    pub(crate) fn type_line(&mut self, line: &str) {
        for key in line.chars() {
            self.call(
                "Input.dispatchKeyEvent",
                json!({"type": "char", "text": key}),
            );
        }
        self.press("Enter");
    }

    pub(crate) fn press(&mut self, key: &str) {
        let (code, text) = match key {
            "Enter" => (13, "\r"),
            "Tab" => (9, ""),
            "F6" => (117, ""),
            letter => (letter.to_uppercase().as_bytes()[0], letter),
        };
        for kind in ["keyDown", "keyUp"] {
            let event =
                json!({"type": kind, "key": key, "text": text, "windowsVirtualKeyCode": code});
            self.call("Input.dispatchKeyEvent", event);
        }
    }

    /// Presses a letter with Ctrl held down.
    pub(crate) fn press_ctrl(&mut self, letter: char) {
        let code = u32::from(letter.to_ascii_uppercase());
        for kind in ["rawKeyDown", "keyUp"] {
            let event =
                json!({"type": kind, "key": letter, "modifiers": 2, "windowsVirtualKeyCode": code});
            self.call("Input.dispatchKeyEvent", event);
        }
    }

    /// Saves a picture of the page, if `EXITMARK_SCREENSHOTS` names a folder for it.
    pub(crate) fn save_screenshot(&mut self, name: &str) {
        let Some(folder) = std::env::var_os("EXITMARK_SCREENSHOTS") else {
            return;
        };
        let shot = self.call("Page.captureScreenshot", json!({}));
        let png = BASE64_STANDARD.decode(shot["data"].as_str().unwrap());
        std::fs::write(Path::new(&folder).join(format!("{name}.png")), png.unwrap()).unwrap();
    }
}
