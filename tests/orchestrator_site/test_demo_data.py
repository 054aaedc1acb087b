from orchestrator_site import demo
from queues.models import Queue
from tenants.models import Alert


def test_the_demo_raises_no_alert_when_its_first_run_comes_before_its_robots(clock, world):
    clock.set("2027-01-04 08:00:14")
    demo.running("http://127.0.0.1:1")  # not entered, so no robot starts
    clock.run_for(seconds=2)
    assert [job.process.name for job in world.jobs()] == ["invoice-producer"] * 2

    for _ in range(16):
        world.add_items(Queue.objects.get(name="Invoices"), 1)
    assert [job.process.name for job in world.jobs()].count("invoice-consumer") == 4
    assert list(Alert.objects.all()) == []
