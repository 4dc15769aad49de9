package ui

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
)

// rank orders the blocks of a comment, both on the page and in their claim to room.
type rank int

const (
	rankError rank = iota
	rankGuard
	rankLoss
	rankNotice
	rankResult
	rankLossDetail
	rankDetail
	ranks
)

// firstShare is the percentage of the room still free that a rank may take before the later ones have had their turn.
var firstShare = [ranks]int{rankError: 10, rankGuard: 10, rankLoss: 100, rankNotice: 25, rankResult: 40, rankLossDetail: 60, rankDetail: 100}

const (
	// longLine is where a line is clipped, once a comment has to be shortened.
	longLine = 600
	// usefulShare keeps many blocks from each getting too little to tell anything.
	usefulShare = 2000
	// summaryRoom is kept for saying what was left out. The nouns are few, and tfapp's own.
	summaryRoom = 600
)

// clip shortens a long text, and says by how much.
func clip(text string) string {
	if len(text) <= longLine {
		return text
	}
	kept := strings.ToValidUTF8(text[:longLine], "")
	return fmt.Sprintf("%s… (%d more bytes)", kept, len(text)-len(kept))
}

// An excerpt is the start of a block.
type excerpt struct {
	rank             rank
	noun             string
	opening, closing string
	lines            []string
	// size is that of the whole block.
	size int
	// shown counts the lines that have room. The frame has room if started is set.
	shown   int
	started bool
}

func newExcerpt(b *block, shorten func(string) string) *excerpt {
	e := &excerpt{rank: b.rank, noun: b.noun, lines: b.render(shorten)}
	e.opening, e.closing = b.frame(e.lines)
	e.size = len(e.opening) + len(e.closing)
	for _, line := range e.lines {
		e.size += len(line)
	}
	return e
}

// more follows a block that was cut short.
func (e *excerpt) more() string {
	return "\n*Left out here: " + plural(len(e.lines)-e.shown, e.noun) + ".*\n"
}

// grow shows as many more lines as fit in room, and returns how much of it they take.
func (e *excerpt) grow(room int) (used int) {
	if !e.started {
		used = len(e.opening) + len(e.closing) + len(e.more())
		if used > room || len(e.lines) > 0 && used+len(e.lines[0]) > room {
			return 0
		}
		e.started = true
	}
	for ; e.shown < len(e.lines) && used+len(e.lines[e.shown]) <= room; e.shown++ {
		used += len(e.lines[e.shown])
	}
	return used
}

func (e *excerpt) String() string {
	if !e.started {
		return ""
	}
	text := e.opening + strings.Join(e.lines[:e.shown], "") + e.closing
	if e.shown < len(e.lines) {
		text += e.more()
	}
	return text
}

// fit renders blocks, which are in the order of their ranks, in at most room bytes.
func fit(blocks []*block, room int) string {
	excerpts := mapped(blocks, func(b *block) *excerpt { return newExcerpt(b, func(text string) string { return text }) })
	size := 0
	for _, e := range excerpts {
		size += e.size
		e.started, e.shown = true, len(e.lines)
	}
	if size <= room {
		return strings.Join(mapped(excerpts, (*excerpt).String), "")
	}

	clipped := 0
	excerpts = mapped(blocks, func(b *block) *excerpt {
		return newExcerpt(b, func(text string) string {
			if len(text) > longLine {
				clipped++
			}
			return clip(text)
		})
	})
	allot(excerpts, room-summaryRoom)
	return strings.Join(mapped(excerpts, (*excerpt).String), "") + omissions(excerpts, clipped)
}

// allot shares the room out. Within a rank the small blocks go first, and leave what they do not need to the large.
func allot(excerpts []*excerpt, room int) {
	var byRank [ranks][]*excerpt
	for _, e := range slices.SortedStableFunc(slices.Values(excerpts), func(a, b *excerpt) int { return cmp.Compare(a.size, b.size) }) {
		byRank[e.rank] = append(byRank[e.rank], e)
	}
	for r, peers := range byRank {
		share := room * firstShare[r] / 100
		for i, e := range peers {
			used := e.grow(min(share, max(share/(len(peers)-i), usefulShare)))
			share, room = share-used, room-used
		}
		// A block's fair share may have cut it short although its rank has room.
		for _, e := range peers {
			used := e.grow(share)
			share, room = share-used, room-used
		}
	}
	for _, e := range excerpts {
		room -= e.grow(room)
	}
}

// omissions says what a shortened comment lacks.
func omissions(excerpts []*excerpt, clipped int) string {
	var nouns []string
	all, missing := map[string]int{}, map[string]int{}
	for _, e := range excerpts {
		if !slices.Contains(nouns, e.noun) {
			nouns = append(nouns, e.noun)
		}
		all[e.noun] += len(e.lines)
		missing[e.noun] += len(e.lines) - e.shown
	}
	var parts []string
	for _, noun := range nouns {
		if missing[noun] > 0 {
			parts = append(parts, fmt.Sprintf("%d of %s", missing[noun], plural(all[noun], noun)))
		}
	}
	if clipped > 0 {
		parts = append(parts, "the end of "+plural(clipped, "long line"))
	}
	return "\n**Shortened to fit a comment.** Left out: " + strings.Join(parts, ", ") + ". Text and JSON output have all of it.\n"
}
