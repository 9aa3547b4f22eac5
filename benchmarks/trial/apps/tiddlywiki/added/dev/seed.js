// Makes a small team wiki in var/wiki.
const fs = require("fs");

const info = {
	plugins: ["tiddlywiki/tiddlyweb", "tiddlywiki/filesystem"],
	themes: ["tiddlywiki/vanilla", "tiddlywiki/snowwhite"]
};

const tiddlers = [
	["$:/SiteTitle", "", "Team notes"],
	["$:/DefaultTiddlers", "", "Welcome"],
	["Welcome", "", "Start with [[Onboarding]]. The rest of the handbook:\n\n<<list-links \"[tag[Handbook]]\">>"],
	["Onboarding", "Handbook", "! First day\n\n# Collect a laptop\n# Read [[On call]]\n\n<!-- Ask alice for a map -->\n\nLunch is at ''noon''."],
	["On call", "Handbook", "|!Week |!Person |\n|Odd |alice |\n|Even |bob |\n\nHand over on //Monday//. See also [[Release checklist]]."],
	["Release checklist", "Handbook", [
		"! Before",
		"* Tests pass on `main`\n* The notes are written\n* Whoever is [[on call|On call]] knows",
		"! Rolling out",
		"Every build goes staging --> canary --> production, with ''one hour'' at each stage.",
		"|!Stage |!Owner |\n|Staging |alice |\n|Canary |bob |\n|Production |carol |",
		"! After",
		"Watch the error rate <!-- add the dashboard --> until the evening.",
		"<<<\nIf in doubt, roll back.\n<<<",
		"{{Contacts}}"
	].join("\n\n")],
	["Contacts", "Handbook", "; Office\n: carol\n; Servers\n: bob"],
	["Expenses", "Handbook", "Send receipts to carol within 30 days -- photos will do."],
	["Summer party", "Events", "On the last Friday of July. Bring a salad."],
	["Book club", "Events", "Every second Tuesday, in the kitchen."]
];

fs.mkdirSync("var/wiki/tiddlers", {recursive: true});
fs.writeFileSync("var/wiki/tiddlywiki.info", JSON.stringify(info, null, "\t"));
for(const [title, tags, text] of tiddlers) {
	const head = `created: 20210301090000000\nmodified: 20210301090000000\ntags: ${tags}\ntitle: ${title}`;
	fs.writeFileSync(`var/wiki/tiddlers/${title.replace(/[:/]/g, "_")}.tid`, `${head}\n\n${text}`);
}
