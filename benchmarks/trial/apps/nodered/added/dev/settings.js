var path = require("path");

module.exports = {
    uiHost: "127.0.0.1",
    uiPort: process.env.PORT || 1880,
    userDir: path.join(__dirname, "..", "var"),
    flowFile: "flows.json",
    credentialSecret: false,
    httpNodeRoot: "/api",
    contextStorage: {
        default: { module: "memory" },
        file: { module: "localfilesystem", config: { cache: false } }
    },
    nodesExcludes: ["36-rpi-gpio.js", "72-sentiment.js", "10-mqtt.js"],
    editorTheme: { palette: { editable: false }, projects: { enabled: false } }
};
