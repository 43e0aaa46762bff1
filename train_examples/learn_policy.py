"""Learn a Blackjack policy and see whether it helped: python train_examples/learn_policy.py [MODEL]"""

import sys

import agentpro

model = sys.argv[1] if len(sys.argv) > 1 else "hf:HuggingFaceTB/SmolLM2-135M-Instruct"
run = agentpro.learn("blackjack", method="grounded", model=model, hands=200, progress=True)

for lesson in run.policy.lessons:
    print(f"When {lesson.trigger}: {lesson.action}. {lesson.reason}")

learning = run.summary["learning"]
print("Regret before:", learning["before"]["regret"])
print("Regret after: ", run.summary["regret"])
print("Verdict:", learning["comparison"]["verdict"])
print(f"Play by it with: agentpro play blackjack --policy {run.folder}")
