// service.js PORT: HTTP, with a call into libuv's pool of threads for each request.
const fs = require("fs");

require("http")
	.createServer((request, response) =>
		fs.stat("/", (error, stats) => response.end(JSON.stringify({ inode: stats.ino }))))
	.listen(Number(process.argv[2]), "127.0.0.1");
