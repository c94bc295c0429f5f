# Figures as their authors report them, in table points. "paper" is Empowering Large Language Models with 3D Situation
# Awareness. A row's name says which split it is on, since ours may be another.
sqa3d:
  paper (test): {exact_match: 54.0, refined_exact_match: 56.0}
  LEO (test, pose given): {exact_match: 50.0, refined_exact_match: 52.4}
  SIG3D (test): {exact_match: 52.6}
  Chat-Scene (test): {exact_match: 54.6}
  Loc3R-VLM (test, from video): {exact_match: 62.8}
sqa3d-localization:
  paper (test): {acc@0.5m: 17.4, acc@1m: 36.9, acc@15deg: 24.1, acc@30deg: 28.5}
  SIG3D (test, as reported): {acc@0.5m: 27.4, acc@1m: 59.1, acc@15deg: 28.7, acc@30deg: 42.5}
  Loc3R-VLM (test, from video, as reported): {acc@0.5m: 42.6, acc@1m: 75.9, acc@15deg: 38.4, acc@30deg: 63.0}
scanqa:
  paper (val): {cider: 89.8, bleu4: 14.6, meteor: 17.5, rouge_l: 42.9, exact_match: 22.9, refined_exact_match: 40.2}
  SIG3D (val): {cider: 68.8, bleu4: 12.4, meteor: 13.4, rouge_l: 35.9}
  Chat-Scene (val): {cider: 87.7}
scan2cap:
  paper (val): {cider@0.5: 75.2, bleu4@0.5: 38.9, meteor@0.5: 29.0, rouge_l@0.5: 58.7, sentence_similarity@0.5: 56.3}
  LEO (val): {cider@0.5: 72.4, bleu4@0.5: 38.2, meteor@0.5: 27.9, rouge_l@0.5: 58.1, sentence_similarity@0.5: 55.3}
  3D-VisTA (val): {cider@0.5: 66.9, bleu4@0.5: 34.0, meteor@0.5: 27.1, rouge_l@0.5: 54.3, sentence_similarity@0.5: 53.8}
  Chat-Scene (val): {cider@0.5: 77.1}
scanrefer:
  paper (val): {acc@0.25: 42.8, acc@0.5: 38.4}
  Chat-Scene (val): {acc@0.25: 55.5, acc@0.5: 50.2}
view2cap:
  paper (its own captions, not comparable with other files):
    {cider/simple: 36.0, bleu4/simple: 15.0, meteor/simple: 18.5, rouge_l/simple: 38.5, sentence_similarity/simple: 65.4,
     cider/detailed: 12.5, bleu4/detailed: 12.2, meteor/detailed: 19.9, rouge_l/detailed: 29.9, sentence_similarity/detailed: 70.0}
viewqa:
  paper (its own questions, not comparable with other files): {exact_match: 42.0, refined_exact_match: 46.6}
