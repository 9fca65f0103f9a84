"""Statements that differ in one small thing that changes what they say."""

import random

_CONTRASTS = """
loadOrder|loadOrders  user|users  -v|-V  -f|--f  10 Mb|10 MB  5 mW|5 MW  US|us  IT|it  DEBUG|debug
hepatitis|hepatitis A  vitamin a|vitamin  plan A|plan S  Bảo|Báo  año|ano  Maße|Masse  sıra|sira  résumé|resume
✅|❌  👍|👎  👍🏻|👍🏿  ↑|↓  ★|★★  x²|x2  a*b|a/b  a && b|a & b  x|!x  x|~x  5|-5  5|5‰  C|C++  save|save!  a_b|a-b
1.5|1,5  f(x)|f[x]  .env|env  ¥5|₩5  is open|was open  is open|has been open  opens|opened  opening|open
may run|must run  can run|could run  always runs|usually runs  runs|also runs  in May|in may  in Leeds|at Leeds
Ana pays Bob|Bob pays Ana  Ana is paid|Ana has paid  cats chase dogs|dogs chase cats  client|customer
due in 30 days|due within 30 days  not never|ever  the university|the universe  мой|мои  все|всё  Вы|вы
猫追狗|狗追猫  かき|かぎ  ไม่|ไม้  कल|काल  عَلِمَ|عُلِمَ  שָׁם|שֵׁם  πότε|ποτέ
"""
CONTRASTS = [tuple(pair.split("|")) for line in _CONTRASTS.strip().split("\n") for pair in line.split("  ")]
_FRAMES = (
    "Build {n} {}",
    "The entry for job {n} is {}.",
    "Team {n} needs {} for refunds",
    "For refunds, desk {n} requires a note of {} within three days",
    "Im Auftrag {n} steht {} ganz oben",
)


def minimal_pairs(seed, rounds=1):
    """Each contrast once a round, in a frame and an order picked by the seed."""
    chance = random.Random(seed)
    for number, contrast in enumerate(CONTRASTS * rounds, 100):
        frame = chance.choice(_FRAMES)
        yield tuple(frame.format(part, n=number) for part in chance.sample(contrast, 2))
