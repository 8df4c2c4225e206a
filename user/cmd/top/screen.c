#include "cmd/top/screen.h"

#include <langinfo.h>
#include <locale.h>
#include <poll.h>
#include <signal.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/signalfd.h>
#include <unistd.h>

#include "base/files.h"
#include "cmd/top/stall_watch.h"
#include "cmd/top/tty_guard.h"

/* Last, and without its macros, which take names such as `lines` and `columns`. */
#define NCURSES_NOMACROS
#include <curses.h>

/* From <term.h>. */
int setupterm(const char *name, int fd, int *status);

#define ELSEWHERE "'wakelat why -i 5s' prints the same findings as text"

enum {
	ESCAPE_DELAY_MS = 25
};

struct screen {
	SCREEN *curses;
	struct helper guard;
	attr_t styles[STYLES];
	bool has_glyphs;
	int resizes;
	int held_messages;
	int real_stderr;
};

static const char *capability(const char *name)
{
	const char *text = tigetstr(name);

	return text ? text : "";
}

int screen_check(struct error *err)
{
	const char *name = getenv("TERM");
	int status;

	if (!isatty(STDIN_FILENO) || !isatty(STDOUT_FILENO))
		return error_input(err, "top needs a terminal; " ELSEWHERE);
	if (setupterm(NULL, STDOUT_FILENO, &status) == OK && *capability("cup"))
		return 0;
	return error_input(err, "top cannot draw on the terminal '%s'; %s, or else " ELSEWHERE,
			   name ? name : "",
			   name && !strcmp(name, "xterm") ? "install terminfo (ncurses-base)"
							  : "set TERM, to xterm say");
}

/* Names are printed as UTF-8 in any locale, as by every command. Only the plots heed the locale. */
static bool choose_locale(void)
{
	if (setlocale(LC_CTYPE, "") && !strcmp(nl_langinfo(CODESET), "UTF-8"))
		return true;
	setlocale(LC_CTYPE, "C.UTF-8");
	return false;
}

static void choose_styles(struct screen *screen, bool in_colour)
{
	screen->styles[STYLE_TITLE] = A_BOLD;
	screen->styles[STYLE_HEADING] = A_UNDERLINE;
	screen->styles[STYLE_FINDING] = A_BOLD;
	screen->styles[STYLE_CURSOR] = A_REVERSE;
	if (!in_colour || !has_colors() || start_color() != OK || use_default_colors() != OK)
		return;
	init_pair(STYLE_HEADING, COLOR_CYAN, -1);
	init_pair(STYLE_FINDING, COLOR_RED, -1);
	screen->styles[STYLE_HEADING] |= COLOR_PAIR(STYLE_HEADING);
	screen->styles[STYLE_FINDING] |= COLOR_PAIR(STYLE_FINDING);
}

static void hold_messages(struct screen *screen)
{
	if (!isatty(STDERR_FILENO))
		return;
	screen->held_messages = memfd_create("messages", MFD_CLOEXEC);
	screen->real_stderr = screen->held_messages < 0 ? -1 : dup(STDERR_FILENO);
	if (screen->real_stderr >= 0)
		dup2(screen->held_messages, STDERR_FILENO);
}

static void release_messages(struct screen *screen)
{
	char text[4096];
	ssize_t length;

	if (screen->real_stderr >= 0) {
		dup2(screen->real_stderr, STDERR_FILENO);
		lseek(screen->held_messages, 0, SEEK_SET);
		while ((length = read(screen->held_messages, text, sizeof(text))) > 0)
			fwrite(text, 1, length, stderr);
	}
	close_if_open(screen->real_stderr);
	close_if_open(screen->held_messages);
}

static int take_terminal(struct screen *screen, struct error *err)
{
	struct termios before;
	char undo[256];
	sigset_t resize;
	int result;

	sigemptyset(&resize);
	sigaddset(&resize, SIGWINCH);
	sigaddset(&resize, SIGCONT); /* a resize while we were stopped is not signalled */
	sigprocmask(SIG_BLOCK, &resize, NULL);
	screen->resizes = signalfd(-1, &resize, SFD_CLOEXEC | SFD_NONBLOCK);
	if (screen->resizes < 0 || tcgetattr(STDOUT_FILENO, &before))
		return error_system(err, -errno, "set up the terminal");
	/* LINES and COLUMNS would pin the size. */
	unsetenv("LINES");
	unsetenv("COLUMNS");
	screen->curses = newterm(NULL, stdout, stdin);
	if (!screen->curses)
		return error_no_memory(err);
	cbreak();
	noecho();
	nodelay(stdscr, true);
	keypad(stdscr, true);
	set_escdelay(ESCAPE_DELAY_MS);
	curs_set(0);
	snprintf(undo, sizeof(undo), "%s%s%s%s", capability("sgr0"), capability("rmkx"),
		 capability("cnorm"), capability("rmcup"));
	if (tty_guard_start(&screen->guard, &before, undo, err))
		return -EIO;
	result = stall_watch_start();
	return result ? error_system(err, result, "start a thread") : 0;
}

int screen_open(bool in_colour, struct screen **out, struct error *err)
{
	struct screen *screen = calloc(1, sizeof(*screen));
	int result;

	if (!screen)
		return error_no_memory(err);
	screen->held_messages = screen->real_stderr = -1;
	screen->has_glyphs = choose_locale();
	result = take_terminal(screen, err);
	if (result) {
		screen_close(screen);
		return result;
	}
	choose_styles(screen, in_colour);
	hold_messages(screen);
	*out = screen;
	return 0;
}

void screen_close(struct screen *screen)
{
	if (!screen)
		return;
	stall_watch_enter(true);
	if (screen->curses) {
		endwin();
		delscreen(screen->curses);
	}
	helper_kill(&screen->guard);
	release_messages(screen);
	stall_watch_leave();
	close_if_open(screen->resizes);
	free(screen);
}

int screen_fd(const struct screen *screen)
{
	return screen->resizes;
}

static bool follow_resize(struct screen *screen)
{
	struct signalfd_siginfo signal;
	struct winsize size;

	if (read(screen->resizes, &signal, sizeof(signal)) <= 0)
		return false;
	if (!ioctl(STDOUT_FILENO, TIOCGWINSZ, &size) && size.ws_row && size.ws_col)
		resize_term(size.ws_row, size.ws_col);
	clearok(curscr, true);
	return true;
}

static bool has_hung_up(void)
{
	struct pollfd input = { .fd = STDIN_FILENO };

	return poll(&input, 1, 0) > 0;
}

int screen_read(struct screen *screen)
{
	static const int inputs[][2] = {
		{ KEY_UP, INPUT_UP },	      { KEY_DOWN, INPUT_DOWN },
		{ KEY_LEFT, INPUT_ESCAPE },   { KEY_RIGHT, '\n' },
		{ KEY_PPAGE, INPUT_PAGE_UP }, { KEY_NPAGE, INPUT_PAGE_DOWN },
		{ KEY_HOME, INPUT_HOME },     { KEY_END, INPUT_END },
		{ KEY_ENTER, '\n' },	      { '\r', '\n' },
		{ KEY_BACKSPACE, '\b' },      { 0x7f, '\b' },
	};
	int key;

	if (follow_resize(screen))
		return INPUT_REDRAW;
	stall_watch_enter(false);
	key = getch();
	stall_watch_leave();
	if (key == ERR)
		return has_hung_up() ? INPUT_HANG_UP : INPUT_NONE;
	if (key == '\f')
		clearok(curscr, true);
	for (size_t i = 0; i < ARRAY_SIZE(inputs); i++)
		if (key == inputs[i][0])
			return inputs[i][1];
	return key <= UCHAR_MAX ? key : INPUT_REDRAW;
}

struct page screen_page(const struct screen *screen)
{
	return (struct page){ .columns = COLS, .rows = LINES, .has_glyphs = screen->has_glyphs };
}

/* Where no UTF-8 locale is installed, ncurses would spell each byte out and break the columns. */
static void add_as_ascii(const char *text)
{
	while (*text) {
		size_t length = 1;

		while ((text[length] & 0xc0) == 0x80)
			length++;
		for (int i = page_text_columns(text, length); i > 0; i--)
			addch(length > 1 ? '?' : (unsigned char)*text);
		text += length;
	}
}

void screen_show(struct screen *screen, const struct page *page)
{
	for (int row = 0; row < LINES; row++) {
		const struct page_line *line =
			(size_t)row < page->lines.count ? &page->lines.items[row] : NULL;

		/* This also wipes whatever a line that was too long has spilled. */
		move(row, 0);
		attrset(A_NORMAL);
		clrtoeol();
		if (!line)
			continue;
		attrset(screen->styles[line->style]);
		if (MB_CUR_MAX > 1)
			addstr(line->text);
		else
			add_as_ascii(line->text);
	}
	stall_watch_enter(false);
	refresh();
	stall_watch_leave();
}
